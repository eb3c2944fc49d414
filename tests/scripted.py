"""A quick backend that negates. Rules such as `decline=7` say what it does for an input that starts with 7.

After an input that starts with `poison`, it does what `then` says (wrong, abort or hang) for the one that starts with
`victim`, or for all. `log` names a file that gets a line for each start.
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

for line in sys.stdin:
    request = json.loads(line)
    given = request["graph"]["inputs"]["x"]
    first = f"{given['data'][0]:g}"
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
    data = [-x + 100 * ("wrong" in acts) for x in given["data"]]
    reply = {"unsupported": "no"} if "decline" in acts else {"outputs": {"y": given | {"data": data}}}
    print(json.dumps({"id": request["id"]} | reply), flush=True)
