"""A quick backend that negates. Rules such as `decline=7` say what it does for an input that starts with 7.

After an input that starts with `poison`, it does what `then` says (wrong, abort or hang) for the one that starts with
`victim`, or for all. `log` names a file that gets a line for each start. `operators` go in an engine line,
which with `late` is written only after the first request. `seen` names a file that gets each request's operators.
"""

import json
import os
import sys
import time

rules = dict(rule.split("=", 1) for rule in sys.argv[1:])
if "log" in rules:
    with open(rules["log"], "a") as log:
        log.write("start\n")
poisoned = False
engine_line = json.dumps({"engine": {}, "operators": rules["operators"].split(",")}) if "operators" in rules else ""
if engine_line and "late" not in rules:
    print(engine_line, flush=True)

for line in sys.stdin:
    request = json.loads(line)
    if rules.pop("late", None):
        print(engine_line, flush=True)
    if "seen" in rules:
        with open(rules["seen"], "a") as seen:
            print(*(node["name"] for node in request["graph"]["operators"]), file=seen)
    given = request["graph"]["inputs"].get("x", {"data": [0]})
    first = f"{float(given['data'][0]):g}"
    acts = [act for act in ("decline", "wrong", "abort") if {first, "all"} & set(rules.get(act, "").split(","))]
    if poisoned and rules.get("victim", first) == first:
        acts = [rules.get("then", "wrong")]
    if first == rules.get("once") and not os.path.exists(rules["log"] + ".once"):
        open(rules["log"] + ".once", "x").close()
        acts = ["abort"]
    poisoned = poisoned or first == rules.get("poison")
    if "abort" in acts:
        os._exit(3)
    if "hang" in acts:
        time.sleep(600)
    data = [-float(x) + 100 * ("wrong" in acts) for x in given["data"]]
    reply = {"unsupported": "no"} if "decline" in acts else {"outputs": {"y": given | {"data": data}}}
    print(json.dumps({"id": request["id"]} | reply), flush=True)
