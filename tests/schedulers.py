"""A stand-in for Power TAC's tournament scheduler."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit


@contextmanager
def scheduling(*answers):
    """A tournament scheduler that gives these answers in turn. Gives its URL and the queries that it got."""
    queries, left = [], list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            queries.append(parse_qs(urlsplit(self.path).query))
            answer = left.pop(0) if len(left) > 1 else left[0]
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<message>{answer}</message>'.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{web.server_port}/faces/brokerLogin.jsp", queries
        finally:
            web.shutdown()


def login(url, queue="q7"):
    queues = f"<queueName>{queue}</queueName><serverQueue>serverInput</serverQueue>"
    return f"<login><jmsUrl>{url}</jmsUrl>{queues}</login>"
