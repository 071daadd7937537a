"""What docs/sdk.md and docs/tutorial.md promise, with only what is installed."""

import ctypes
import mmap
import re
import tempfile
import unittest
from pathlib import Path

from tests.clients.support import EAGER, GDB_SYMBOLS, OFF
from tests.sdk.installation import CC, CXX, Installation, added_lines, output_of
from tools.sandbox import Result, Sandbox

HERE = Path(__file__).resolve().parent
# The one that sees Debian's packages.
SYSTEM_PYTHON = "/usr/bin/python3"

# Made once, by setUpModule.
installed = c_vm = None


def setUpModule() -> None:
    global installed, c_vm
    folder = unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="tierup-sdk-"))
    installed = Installation(Path(folder))
    c_vm = installed.compile("mistakes", "tierup", CC, "-std=c99", "-pedantic", HERE / "mistakes.c")


class InstalledTest(unittest.TestCase):
    def setUp(self) -> None:
        self.sandbox = self.enterContext(Sandbox())


class LibraryTest(InstalledTest):
    def exports(self, name: str) -> set[str]:
        table = output_of("nm", "-DC", "--defined-only", installed.library.with_name(name))
        return set(re.findall(r"^\w+ [^A] ([^@\n]+)", table, re.MULTILINE))

    def test_it_exports_the_header_and_nothing_else(self) -> None:
        header = "".join(
            file.read_text() for file in installed.prefix.glob("include/tierup/tierup*.h"))
        declared = re.findall(r"^(?!typedef)\w.* (tierup_\w+)\(", header, re.MULTILINE)
        self.assertEqual(self.exports("libtierup.so"), set(declared) | GDB_SYMBOLS)

    def test_the_grpc_client_exports_only_its_classes(self) -> None:
        classes = {name.rpartition("(")[0].rpartition("::")[0]
                   for name in self.exports("libtierup-grpc.so")}
        self.assertEqual(classes, {"tierup::GrpcClient", "tierup::GrpcSession"})

    def test_a_vm_loads_neither_llvm_nor_grpc(self) -> None:
        libraries = output_of("ldd", c_vm)
        self.assertIn(str(installed.prefix), libraries)
        self.assertNotRegex(libraries, "libLLVM|libgrpc|libprotobuf")

    def test_a_vm_in_c_starts_the_daemon_of_its_installation(self) -> None:
        result = self.sandbox.run([c_vm, "none"])
        self.assertEqual((result.stdout, result.stderr), ("42\n", ""))
        running = {Path(f"/proc/{pid}/exe").resolve() for pid in self.sandbox.processes()}
        self.assertIn(installed.prefix.resolve() / "bin" / "tierupd", running)


class MistakeTest(InstalledTest):
    MESSAGES = {
        "rep": 'function.translations[0] ("twice" at offset 8).body: op 3 (fadd) at offset 12: '
               "the rep of operand 0 is int, not float",
        "precondition": '("twice" at offset 8).preconditions[0].slot: there is no slot 5',
        "operands": "op 3 (add) at offset 12: the number of operands is 1, not 2",
        "immediates": "op 0 (get) at offset 8: the number of immediates is 0, not 1",
        "opcode": "op 3 (127) at offset 12: no op has this code",
        "tag": 'description.types[1] ("int").tag: 0 is used twice',
        "routine": 'description.helpers[5] ("zero").body: op 0 (get): a routine has no frame',
        "routine_operands": 'helper "zero": op 1 (return): the number of operands is 2, not 1',
        "address": 'helper "save_position": it has neither a C function nor a body',
        "helper_name": "a mistake in helper 0: `name` is null",
        "type_name": "a mistake in the description: `types[1].name` is null",
        "no_description": "a mistake in tierup_vm_new: `description` is null",
        "no_callbacks": "a mistake in tierup_vm_new: `callbacks` is null",
        "translate": "a mistake in the callbacks: `translate` is null",
        "slots": "a mistake in the callbacks: `slots` is null",
        "resume": "a mistake in the callbacks: `resume` is null",
        "warm_start": "a mistake in the callbacks: `warm_start->fingerprint` is null",
        "unended": "`translate`: it gave true without calling tierup_end_function",
        "position": "a mistake in tierup_end_function: `position` is no symbol",
    }

    def test_a_mistake_is_told_once_and_the_program_goes_on(self) -> None:
        for mistake, message in self.MESSAGES.items():
            with self.subTest(mistake):
                result = self.sandbox.run([c_vm, mistake])
                self.assertEqual(result.status, 0)
                self.assertIn(message, result.stdout)
                self.assertEqual(
                    result.stderr, f"tierup: {result.stdout.strip()}; running without the JIT\n")

    def test_a_mistake_ends_an_eager_run(self) -> None:
        for mistake, message in self.MESSAGES.items():
            with self.subTest(mistake):
                result = self.sandbox.run([c_vm, mistake], environment=EAGER)
                self.assertEqual(result.status, 70)
                self.assertIn(message, result.stderr)

    def test_a_failed_compile_is_quiet_but_on_record(self) -> None:
        result = self.sandbox.run([c_vm, "untranslated"])
        self.assertIn('a compile failed: "twice" at offset 8: ', result.stdout)
        self.assertEqual(result.stderr, "")


class TraceletTest(InstalledTest):
    def test_a_failed_check_tries_the_next_alternative_and_then_exits(self) -> None:
        host = installed.compile("side-paths", "tierup", CXX, "-std=c++20", HERE / "side_paths.cpp")
        result = self.sandbox.run([host], environment=EAGER)
        self.assertEqual(result.stdout.splitlines(), [
            "share of 1: 0.25", "share of 2: 0.125", "share of 15: 0.3", "share of 20: 0.3",
            "share of 30: 0.2",
            "1 at 1", "2 at 1", "20 at 1", "15 at 1", "20 at 1", "30 at 1", "0 at 0", "0 at 0"])


class TutorialTest(InstalledTest):
    source: Path
    build: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.source = installed.examples / "stackvm"
        cls.build = installed.build(cls.source)

    def assert_like_interpreter(self, jit: Path, program: Path, mode: dict[str, str]) -> Result:
        expected = self.sandbox.run([self.build / "stackvm", program])
        result = self.sandbox.run([jit, program], environment=mode)
        self.assertNotEqual(expected.stdout, "")
        self.assertEqual(
            (result.status, result.stderr, result.stdout),
            (expected.status, expected.stderr, expected.stdout))
        self.assertEqual(result.stats["compile_failures"], 0)
        self.assertEqual(result.stats["native_entries"] > 0, mode != OFF)
        return result

    def shortened(self, program: Path) -> Path:
        """The test's build is not optimized, so the first number, a size, is cut to its root."""
        return self.sandbox.write(program.name, re.sub(
            r"(?m)^\d+", lambda size: str(int(int(size[0]) ** 0.5)), program.read_text(), count=1))

    def test_the_jit_adds_at_most_300_lines(self) -> None:
        self.assertLessEqual(added_lines(self.source), 300)

    def test_programs_run_natively_and_as_in_the_interpreter(self) -> None:
        samples = map(self.shortened, self.source.glob("programs/*.stk"))
        for program in [*samples, *HERE.glob("cases/*.stk")]:
            with self.subTest(program.name):
                self.assert_like_interpreter(self.build / "stackvm-jit", program, EAGER)

    def test_the_jit_can_be_off(self) -> None:
        self.assert_like_interpreter(self.build / "stackvm-jit", HERE / "cases/wrong_type.stk", OFF)

    def test_it_builds_with_pkg_config_and_recompiles_after_hot_exits(self) -> None:
        jit = installed.compile(
            "stackvm-pc", "tierup", CXX, "-std=c++20", "-DWITH_JIT", *self.source.glob("*.cpp"))
        stats = self.assert_like_interpreter(jit, HERE / "cases/types_change.stk", EAGER).stats
        self.assertGreater(stats["recompiles"], 0)
        # The product would exit over 2,000 times if overflow stayed a failing guard.
        self.assertLess(stats["side_exits"], 1000)


class GrpcClientTest(InstalledTest):
    host: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.host = installed.build(HERE / "grpc_host") / "grpc_host"

    def replay(self, mistake: str, host: Path) -> str:
        with Sandbox() as elsewhere:
            recording = self.sandbox.folder / "recording"
            elsewhere.run([c_vm, mistake], environment={"TIERUP_RECORD": str(recording), **EAGER})
        return self.sandbox.run([host, recording]).stdout

    def assert_got_blob(self) -> None:
        decoded = self.sandbox.run([
            "sh", "-c", 'protoc -I "$0" --decode tierup.wire.Reply tierup.proto <reply',
            installed.pkg_config("--variable=protodir", "tierup")[0]])
        self.assertIn("\nblob: ", decoded.stdout)

    def test_it_starts_a_daemon_and_gets_a_blob(self) -> None:
        self.assertEqual(self.replay("none", self.host), "ok\n")
        self.assert_got_blob()

    def test_it_builds_with_pkg_config_and_uses_a_named_daemon(self) -> None:
        host = installed.compile(
            "grpc-host-pc", "tierup-grpc", CXX, "-std=c++17", HERE / "grpc_host" / "main.cpp")
        self.sandbox.start_daemon()
        self.assertEqual(self.replay("none", host), "ok\n")
        self.assert_got_blob()

    def test_the_status_names_a_mistake(self) -> None:
        self.assertIn("op 3 (fadd) at offset 12", self.replay("rep", self.host))

    def test_an_absent_daemon_is_an_exception(self) -> None:
        self.sandbox.environment["TIERUP_SERVER"] = f"unix:{self.sandbox.folder}/absent"
        self.assertIn("no daemon listens", self.sandbox.run([self.host, "/dev/null"]).stdout)


class WireTest(InstalledTest):
    def test_a_script_gets_working_code_with_the_proto_alone(self) -> None:
        self.sandbox.start_daemon()
        result = self.sandbox.run([
            SYSTEM_PYTHON, installed.examples / "get_blob.py",
            installed.pkg_config("--variable=protodir", "tierup")[0],
            self.sandbox.environment["TIERUP_SERVER"]])
        self.assertEqual((result.status, result.stderr), (0, ""))
        blob = dict(line.split(": ") for line in result.stdout.splitlines())

        # Only the path of an exit uses imports, so they can stay unbound.
        code = bytes.fromhex(blob["code"])
        memory = mmap.mmap(-1, len(code), mmap.MAP_PRIVATE)
        memory.write(code)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        ctypes.CDLL(None).mprotect(
            ctypes.c_void_p(address), len(code), mmap.PROT_READ | mmap.PROT_EXEC)
        region = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 3)
        seven = (ctypes.c_int64 * 2)(7, 1)
        self.assertEqual(region(address + int(blob["entry"]))(None, None, seven), 50)
