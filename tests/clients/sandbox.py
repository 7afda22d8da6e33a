"""Runs one client against a scripted model, inside a network namespace that has only loopback.

The job comes as JSON on standard input. What the model was sent goes to standard output.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8471


def claude_events(step, number):
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{os.urandom(6).hex()}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    usage = {"input_tokens": 50, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield "message_start", {"message": message | {"usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if "tool" in step else "end_turn"}, "usage": usage}
    yield "message_stop", {}


def codex_events(step, number):
    if "tool" in step:
        server, _, name = step["tool"].rpartition("__")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
        item |= {"arguments": json.dumps(step["input"])} | ({"namespace": server} if server else {})
    elif "patch" in step:
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "apply_patch", "input": step["patch"]}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    usage = {"input_tokens": 50, "output_tokens": 1, "total_tokens": 51}
    yield "response.created", {"response": {"id": f"r{number}"}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": f"r{number}", "usage": usage}}


def gemini_events(step, _):
    part = {"functionCall": {"name": step["tool"], "args": step["input"]}} if "tool" in step else {"text": step["say"]}
    yield "", {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def serve(steps, requests):
    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            ends = {
                "/v1/messages": claude_events,
                "/v1/responses": codex_events,
                "streamGenerateContent": gemini_events,
            }
            events = ends.get(self.path.partition("?")[0].rpartition(":")[2])
            if not events:
                self.send_error(404)
                return
            step = {"say": "Done."}
            if request.get("tools") or request.get("text", {}).get("format"):  # any other is for a title or the like
                requests.append(request)
                step = steps.pop(0) if steps else step
            if "status" in step:
                steps.insert(0, step)
                self.send_error(step["status"])
                return
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for kind, data in events(step, len(requests)):
                name, data = (f"event: {kind}\n", {"type": kind} | data) if kind else ("", data)
                self.wfile.write(f"{name}data: {json.dumps(data)}\n\n".encode())

        def log_message(self, *_):
            pass

    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()


def run_turns(process, turns):
    """Each prompt waits for the answer to the one before."""
    output = ""
    for turn in turns:
        process.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": turn}}) + "\n")
        process.stdin.flush()
        for line in process.stdout:
            output += line
            if json.loads(line).get("type") == "result":
                break
    return output


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "only for a namespace without a network"
    assert not any(map(os.path.exists, ("/etc/claude-code", "/etc/codex"))), "the clients would load these settings"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    job, seen = json.load(sys.stdin), []
    serve(job["steps"], seen)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    if beside := job["beside"] and subprocess.Popen(job["beside"], env=job["env"], **pipes):
        beside.stdout.readline()
    client = subprocess.Popen(job["command"], env=job["env"], cwd=job["cwd"], encoding="utf-8", **pipes)
    watchdog = threading.Timer(240, client.kill)
    watchdog.start()
    earlier = run_turns(client, job["turns"])
    output, errors = client.communicate()
    watchdog.cancel()
    if beside:
        beside.terminate()
        beside.communicate()
    json.dump({"code": client.returncode, "output": earlier + output + errors, "requests": seen}, sys.stdout)
