"""A client that sends exactly the bytes it is given. It shares no code with the proxy."""

import select
import socket
import struct

from scramp import ScramClient

VERSION_3, CANCEL, TLS, GSS = 3 << 16, 80877102, 80877103, 80877104
PATIENCE = 120  # only keeps a broken test from hanging


def message(kind, body=b""):
    return kind + struct.pack("!I", len(body) + 4) + body


def string(text):
    return text.encode() + b"\0"


def numbers(code, values):
    return struct.pack(f"!H{len(values)}{code}", len(values), *values)


def opening(code, body=b""):
    return struct.pack("!II", len(body) + 8, code) + body


def startup(version=VERSION_3, **parameters):
    return opening(version, b"".join(string(name) + string(value) for name, value in parameters.items()) + b"\0")


def query(sql):
    return message(b"Q", string(sql))


def parse(sql, name="", types=()):
    return message(b"P", string(name) + string(sql) + numbers("I", types))


def bind(statement="", portal="", values=(), formats=(), results=()):
    cells = b"".join(struct.pack("!i", -1) if each is None else struct.pack("!i", len(each)) + each for each in values)
    head = string(portal) + string(statement) + numbers("h", formats) + struct.pack("!H", len(values))
    return message(b"B", head + cells + numbers("h", results))


def describe_statement(name=""):
    return message(b"D", b"S" + string(name))


def describe_portal(name=""):
    return message(b"D", b"P" + string(name))


def execute(portal="", limit=0):
    return message(b"E", string(portal) + struct.pack("!i", limit))


def close_statement(name=""):
    return message(b"C", b"S" + string(name))


def close_portal(name=""):
    return message(b"C", b"P" + string(name))


def run(sql, **binding):
    return parse(sql) + bind(**binding) + describe_portal() + execute()


SYNC, FLUSH, TERMINATE = message(b"S"), message(b"H"), message(b"X")


class Client:
    """Gives each answer as a pair: the message's type, and its content decoded."""

    def __init__(self, port):
        self.port, self.key, self.settings = port, None, {}
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def logged_in(self, password, **parameters):
        self.send(startup(**parameters))
        answers = self.authenticate(password)
        assert answers[-1] == ("Z", "I"), answers
        return self

    def authenticate(self, password):
        """Returns what the server says after the client's last message."""
        if self.receive() != ("R", (0, b"")):
            scram = ScramClient(["SCRAM-SHA-256"], "ignored", password)
            first = scram.get_client_first().encode()
            self.send(message(b"p", string("SCRAM-SHA-256") + struct.pack("!i", len(first)) + first))
            scram.set_server_first(self.receive()[1][1].decode())
            self.send(message(b"p", scram.get_client_final().encode()))
        answers = self.until("Z")
        self.key = dict(answers).get("K")
        self.settings = dict(content for kind, content in answers if kind == "S")
        return answers

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def take(self, size):
        data = b""
        while len(data) < size:
            try:
                chunk = self.socket.recv(size - len(data))
            except ConnectionResetError:
                break
            if not chunk:
                break
            data += chunk
        return data

    def receive(self):
        """None once the server has closed the connection."""
        if len(header := self.take(5)) < 5:
            return None
        return decoded(chr(header[0]), self.take(int.from_bytes(header[1:]) - 4))

    def until(self, last):
        answers = []
        while answer := self.receive():
            answers.append(answer)
            if answer[0] == last:
                break
        return answers

    def ask(self, *messages):
        self.send(*messages)
        return self.until("Z")

    def has_answer(self, wait=0.0):
        return bool(select.select([self.socket], [], [], wait)[0])

    def cancel(self, key=None):
        """Returns once the server has dealt with the request."""
        with Client(self.port) as other:
            other.send(opening(CANCEL, key or self.key))
            assert other.receive() is None

    def interrupt(self):
        """A request that comes before the statement has begun does nothing, so it is repeated."""
        while not self.has_answer(0.1):
            self.cancel()
        return self.until("Z")

    def skim(self):
        """Reads a long answer without decoding it, and returns its last bytes."""
        tail = b""
        while not tail.endswith(message(b"Z", b"I")):
            chunk = self.socket.recv(1 << 20)
            assert chunk, tail
            tail = (tail + chunk[-300:])[-300:]
        return tail


def decoded(kind, body):
    return kind, _DECODERS.get(kind, bytes)(body)


def rows(answers):
    return [content for kind, content in answers if kind == "D"]


def sqlstates(answers):
    return [content["C"] for kind, content in answers if kind == "E"]


def kinds(answers):
    return "".join(kind for kind, _ in answers)


def _row(body):
    values, at = [], 2
    while at < len(body):
        size = int.from_bytes(body[at : at + 4], signed=True)
        values.append(None if size < 0 else body[at + 4 : at + 4 + size])
        at += 4 + max(size, 0)
    return values


def _columns(body):
    """The name, type and format of each."""
    columns, rest = [], body[2:]
    while rest:
        name, _, rest = rest.partition(b"\0")
        columns.append((name.decode(), *struct.unpack_from("!6xI6xh", rest)))
        rest = rest[18:]
    return columns


def _report(body):
    return {field[0]: field[1:] for field in body.decode().split("\0") if field}


_DECODERS = {
    "C": lambda body: body[:-1].decode(),
    "D": _row,
    "E": _report,
    "N": _report,
    "R": lambda body: (int.from_bytes(body[:4]), body[4:]),
    "S": lambda body: tuple(body.decode().split("\0")[:2]),
    "T": _columns,
    "t": lambda body: [number for (number,) in struct.iter_unpack("!I", body[2:])],
    "Z": bytes.decode,
}
