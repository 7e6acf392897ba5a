"""The providers behind Hermes, on loopback: a model and a web search."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Providers:
    """`routes` maps a path to `handler(body) -> reply`. A reply is JSON, bytes, or (status, reply[, headers])."""

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.providers = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def reset(self):
        self.requests = []
        self.answer = lambda body: f"Answer to: {body['messages'][-1]['content']}"
        """Gives the model's text, a whole message as a dict (`finish` says how it ends), or an HTTP (status, reply)."""
        self.routes = {"/v1/chat/completions": self._chat, "/search": self._search, "/extract": self._extract}

    def bodies(self, path="/v1/chat/completions"):
        return [body for seen, body in self.requests if seen == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _chat(self, body):
        answer = self.answer(body)
        if isinstance(answer, tuple):
            return answer
        message = {"role": "assistant", **({"content": answer} if isinstance(answer, str) else answer)}
        finish = message.pop("finish", "tool_calls" if message.get("tool_calls") else "stop")
        reply = {
            "id": "reply",
            "created": 1,
            "model": message.pop("model", body["model"]),
            "usage": {"prompt_tokens": 21, "completion_tokens": 9, "total_tokens": 30},
        }
        if not body.get("stream"):
            return reply | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
        for index, call in enumerate(message.get("tool_calls", [])):
            call["index"] = index
        choices = ({"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": finish})
        events = "".join(f"data: {json.dumps(reply | {'choices': [choice]})}\n\n" for choice in choices)
        return 200, f"{events}data: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"}

    def _search(self, body):
        hits = range(1, min(3, body.get("max_results", 3)) + 1)
        return {
            "results": [
                {"title": f"Hit {n}", "url": f"https://example.org/{n}", "content": f"About {body['query']}."}
                for n in hits
            ]
        }

    def _extract(self, body):
        return {"results": [{"url": url, "title": "Page", "raw_content": f"Text of {url}"} for url in body["urls"]]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw) if raw and "json" in self.headers.get("Content-Type", "") else raw
        providers, path = self.server.providers, self.path.partition("?")[0]
        providers.requests.append((path, body))
        reply = providers.routes.get(path, lambda _: (404, {"error": "not found"}))(body)
        status, content, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        try:
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # Stop and timeouts hang up.

    do_GET = do_POST

    def log_message(self, *_):
        pass
