"""A backend for `neg` that misbehaves if its input starts with 13. Its first argument says in what way."""

import json
import os
import subprocess
import sys
import time

way = sys.argv[1]
if way == "dies-at-start":
    sys.exit("cannot load libkernel.so")

for line in sys.stdin:
    request = json.loads(line)
    assert "expected" not in line
    given = request["graph"]["inputs"]["x"]
    reply = {"id": request["id"], "outputs": {"y": given | {"data": [-x for x in given["data"]]}}}
    if given["data"][0] == 13:
        print("about to fail", file=sys.stderr, flush=True)
        if way == "abort":
            os.abort()
        elif way == "hang":
            time.sleep(600)
        elif way == "hang-with-children":
            sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
            children = [subprocess.Popen(sleeper, start_new_session=detached) for detached in (False, True)]
            with open(sys.argv[2] + ".part", "w") as file:
                json.dump([os.getpid(), *(child.pid for child in children)], file)
            os.replace(sys.argv[2] + ".part", sys.argv[2])
            time.sleep(600)
        elif way in ("half-line", "half-line-then-hang"):
            print('{"id": ', end="", flush=True)
            time.sleep(600 if way.endswith("hang") else 0)
            sys.exit(3)
        elif way == "not-json":
            print("Segmentation fault", flush=True)
        elif way == "not-text":
            os.write(1, b"\xff\xfe\x00\n")
        elif way == "deep":
            print("[" * 100_000, flush=True)
        elif way == "endless-reply":
            while True:
                os.write(1, b"1," * 65536)
        elif way == "endless-blank-lines":
            while True:
                os.write(1, b"\n" * 65536)
        elif way == "endless-stderr":
            while True:
                os.write(2, b"noise, about to fail\n" * 4096)
        elif way in ("short-tensors", "not-safetensors", "huge-tensors"):
            length = {"short-tensors": 99, "not-safetensors": 8, "huge-tensors": 2**50}[way]
            print(json.dumps(reply | {"safetensors": length}), "rubbish!", sep="\n", end="", flush=True)
            sys.exit(3)
        elif way == "loud":
            os.write(2, b"noise\n" * 5_000_000)
        else:
            y = reply["outputs"]["y"]
            reply = {
                "wrong-id": reply | {"id": -1},
                "not-an-object": [1],
                "empty-reply": {"id": request["id"]},
                "short-data": reply | {"outputs": {"y": y | {"data": [1]}}},
                "huge-output": reply
                | {"outputs": {"y": {"descriptor": {"dataType": "float32", "shape": [2**40]}, "data": 0}}},
                "no-output": reply | {"outputs": {}},
                "wrong-type": reply | {"outputs": {"y": y | {"descriptor": {"dataType": "int32", "shape": [2]}}}},
                "wrong-shape": reply | {"outputs": {"y": y | {"descriptor": {"dataType": "float32", "shape": [1, 2]}}}},
                "declines": {"id": request["id"], "unsupported": "no"},
                "raises": {"id": request["id"], "error": {"type": "RangeError", "message": "\x1b[2J<b>no</b>"}},
            }[way]
    print(json.dumps(reply), flush=True)
