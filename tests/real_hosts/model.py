"""A model server on loopback. It writes summaries itself, and leaves the agent's requests to `script`."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from real_hosts import protocols
from real_hosts.script import SUMMARY, Call, Fail, Request, Say, Shell, in_turn


class Model(ThreadingHTTPServer):
    def __init__(self, log):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = in_turn([])
        self.requests = []
        self.errors = []  # raised by a script, on a thread where the test cannot see it
        self._log = log
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, raw):
        """The status, headers, content type and text of the response."""
        if not (protocol := protocols.spoken_at(path)):
            return 404, {}, *protocols.error(Fail(404))
        body = json.loads(raw)
        with self._lock:
            request = Request(protocol.kind(path, headers, body), headers, body)
            self.requests.append(request)
            serial, reply = len(self.requests), self._reply(protocol, request)
            with open(self._log, "a", encoding="utf-8") as log:
                print(json.dumps({"kind": request.kind, "reply": repr(reply), "body": body}), file=log)
        if isinstance(reply, Fail):
            return reply.status, reply.headers, *protocols.error(reply)
        if isinstance(reply, Shell):
            reply = Call(*protocol.shell(reply.command), tokens=reply.tokens)
        return 200, {}, *protocol.encode(reply, serial, path, body)

    def _reply(self, protocol, request):
        if request.kind == "summary":
            return Say(protocol.summary(SUMMARY.format(len(self.requests))))
        try:
            return self.script(request) if request.kind == "agent" else Say("A title")
        except Exception as error:
            self.errors.append(error)
            return Say("The script has failed.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(int(headers.get("content-length", 0)))
        status, extra, content_type, text = self.server.answer(urlsplit(self.path).path, headers, raw)
        with suppress(ConnectionError):  # the host was killed, or has lost interest
            self.send_response(status)
            for name, value in {"content-type": content_type, "content-length": len(text.encode()), **extra}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
