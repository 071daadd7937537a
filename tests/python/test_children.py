"""The Pythons that a program starts get the JIT, and no child can tell."""

import json
import os
import shutil
import tempfile

from tests.clients.support import OFF, WAITING
from tests.python.support import COMMAND, PythonTest
from tools.languages import PYTHON, PYTHON_PACKAGES
from tools.sandbox import Command, Result
from tools.verdict import difference, jit_fault

# `work` gets hot, and leaves the id of its process in the folder `workers`.
WORK = """
import os, sys, zlib
def digest(value): return zlib.crc32(repr(value).encode())
def work(n):
    open(f"workers/{os.getpid()}", "w").close()
    total = 0
    for i in range(n): total += i * i
    return total
"""
SHOW = WORK + """
import ctypes
environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
print(os.listdir("/proc/self/fd"), work(50000), sys.executable, sys.orig_argv, sys.flags)
print(list(os.environ), os.getenv("LD_PRELOAD"), digest(os.environ))
print(digest(environ[:len(os.environ) + 1]))
"""
PRELUDE = "import ctypes, os, subprocess, sys\nshow = [sys.executable, 'show.py']\n"
WAYS = (
    "subprocess.run(show)",
    "subprocess.run(show, close_fds=False)",
    "subprocess.run(show, preexec_fn=os.getpid)",
    "subprocess.run([show[0], '-IS', show[1]], env=dict(os.environ, A='b'))",
    f"subprocess.run(['{COMMAND}', 'show.py'], env=dict(os.environ, PATH=sys.prefix + '/bin'))",
    "os.waitpid(os.posix_spawn(show[0], show, os.environ), 0)",
    "os.environ['PATH'] = f'/absent:{sys.prefix}/bin'\n"
    f"os.waitpid(os.posix_spawnp('{COMMAND}', show, os.environ), 0)",
    "os.execv(show[0], show)",
    "os.execve(os.open(show[0], os.O_RDONLY), show, os.environ)",
    "subprocess.run([show[0], '-c', f'import subprocess; subprocess.run({show})'])",
)


class ChildrenTest(PythonTest):
    uses_shared_daemon = True

    def setUp(self) -> None:
        super().setUp()
        self.sandbox.write("show.py", SHOW)
        self.variables = WAITING | {"TIERUP_STATS": str(self.sandbox.folder / "stats/%p"),
                                    "PYTHONPATH": str(PYTHON_PACKAGES)}

    def run_afresh(self, command: Command, variables: dict[str, str]) -> Result:
        for name in ("stats", "workers"):
            # Moved, not removed: a fork server outlives its program, and may be writing there.
            if (folder := self.sandbox.folder / name).exists():
                folder.rename(tempfile.mkdtemp(dir=self.sandbox.folder))
            folder.mkdir()
        result = self.sandbox.run(command, environment=self.variables | variables)
        self.assertEqual(result.status, 0, result.stdout + result.stderr)
        return result

    def ran_natively(self, process: str) -> bool:
        file = self.sandbox.folder / "stats" / process
        stats = json.loads(file.read_text()) if file.exists() else {}
        return jit_fault(Result(0, "", "", 0, stats)) is None

    def assert_workers(self, count: int, are_native: bool) -> None:
        workers = os.listdir(self.sandbox.folder / "workers")
        self.assertEqual(list(map(self.ran_natively, workers)), [are_native] * count)

    def check(self, program: str, are_native: bool = True, *, count: int = 1, first: str = "",
              command: Command = (PYTHON.client,), **variables: str) -> None:
        """Compares with stock. `first` runs before the program, but not in stock's run."""
        runs = []
        for start, line in (([PYTHON.stock], ""), (command, first)):
            script = self.sandbox.write("program.py", f"{line}\n{PRELUDE}{program}")
            runs.append(self.run_afresh([*start, script], variables))
        if fault := difference(*runs):
            self.fail(fault)
        self.assert_workers(count, are_native)

    def write_script(self, name: str, runner: str, text: str = SHOW) -> None:
        self.sandbox.write(name, f"#!{runner}\n{text}").chmod(0o755)


class Followed(ChildrenTest):
    def test_each_way_to_start_one(self) -> None:
        for way in WAYS:
            with self.subTest(way):
                self.check(way)

    def test_each_way_after_enable(self) -> None:
        for way in WAYS:
            with self.subTest(way):
                self.check(way, first="import tierup; tierup.enable()", command=[PYTHON.stock])

    def test_from_c(self) -> None:
        self.check("os.environ['PATH'] = sys.prefix + '/bin'\n"
                   f"words = (ctypes.c_char_p * 3)(b'{COMMAND}', b'show.py')\n"
                   "ctypes.CDLL(None).execvp(words[0], words)")

    def test_module_as_parent_and_as_child(self) -> None:
        self.check(WAYS[0], command=[PYTHON.stock, "-m", "tierup"])
        self.check("subprocess.run([show[0], *globals().get('options', []), show[1]])",
                   first="options = ['-m', 'tierup']")

    def test_virtual_environments(self) -> None:
        for kind in ("symlinks", "copies"):
            with self.subTest(kind):
                self.sandbox.run([PYTHON.stock, "-m", "venv", "--without-pip", f"--{kind}", kind])
                self.check(f"subprocess.run(['{kind}/bin/python', 'show.py'])")

    def test_scripts(self) -> None:
        (self.sandbox.folder / "snake").symlink_to(PYTHON.stock)
        self.write_script("outer", PYTHON.stock)
        for runner in (f" {PYTHON.stock} -I", "/usr/bin/env snake", "/usr/bin/env -S snake -B",
                       "./outer"):
            with self.subTest(runner):
                self.write_script("script", runner)
                self.check("subprocess.run('./script')", PATH=f"/absent:{self.sandbox.folder}")

    def test_other_preloads_stay(self) -> None:
        self.check(WAYS[0], LD_PRELOAD="libm.so.6 libdl.so.2")
        self.check("subprocess.run(show, env={'LD_PRELOAD': '', **os.environ})")

    def test_package_whose_path_has_a_space(self) -> None:
        folder = self.sandbox.folder / "two words: one"
        shutil.copytree(PYTHON_PACKAGES / "tierup", folder / "tierup")
        enable = f"import sys; sys.path.insert(0, '{folder}'); import tierup; tierup.enable()"
        path = f"{os.path.dirname(PYTHON.client)}:{os.environ['PATH']}"
        for way, is_native in ((WAYS[2], True), (WAYS[5], False)):
            self.check(way, is_native, first=enable, command=[PYTHON.stock], PATH=path)


class LeftAlone(ChildrenTest):
    def test_mode_off_in_the_child(self) -> None:
        self.check("subprocess.run(show, env=dict(os.environ, TIERUP_MODE='off'))", False)

    def test_mode_off_in_the_parent(self) -> None:
        self.check("os.environ['TIERUP_MODE'] = 'on'; subprocess.run(show)", **OFF)
        self.check("del os.environ['TIERUP_MODE']; subprocess.run(show)", False, **OFF)
        self.assertEqual(len(os.listdir(self.sandbox.folder / "stats")), 1)

    def test_after_disable(self) -> None:
        self.check(WAYS[0], False, first="import tierup; tierup.disable()")

    def test_other_programs(self) -> None:
        look = "cksum </proc/$$/environ; ls /proc/$$/fd; grep -c tierup-preload /proc/$$/maps"
        self.write_script("shell", "/bin/sh", look)
        (self.sandbox.folder / COMMAND).symlink_to("/bin/sh")
        self.write_script("impostor", f"/usr/bin/env {COMMAND}", look)
        self.check(f"os.system({look!r})\n"
                   "for words in ['sh', 'shell'], './shell', './impostor': subprocess.run(words)",
                   count=0, PATH=f"{self.sandbox.folder}:{os.environ['PATH']}")

    def test_another_python(self) -> None:
        self.check(f"subprocess.run(['{self.unsupported_python()}', 'show.py'])", False)

    def test_failures(self) -> None:
        self.write_script("circle", "./circle")
        self.write_script("blank", "")
        os.mkfifo(self.sandbox.folder / "pipe", 0o755)
        self.check("""
for command in ['./absent'], ['./circle'], ['./blank'], ['./pipe'], [show[0], 'x' * 200000]:
    for start in subprocess.run, lambda words: os.posix_spawn(words[0], words, os.environ):
        try: start(command)
        except OSError as error: print(error)
""", count=0)


class Files(ChildrenTest):
    def run_parent(self, program: str) -> None:
        result = self.run_afresh([PYTHON.client, "-c", PRELUDE + program],
                                 {"TIERUP_STATS": "stats/parent", "TIERUP_RECORD": "recording"})
        self.assertEqual(result.stderr, "")

    def test_inherited_ones_are_the_parents(self) -> None:
        self.run_parent(WAYS[-1] + """
for name in "stats/parent", "recording":
    assert not os.path.exists(name) or b"show.py" not in open(name, "rb").read(), name
assert not os.listdir("stats")""")

    def test_a_child_can_have_its_own(self) -> None:
        self.run_parent("os.environ.update(TIERUP_STATS='stats/child', TIERUP_RECORD='own')\n"
                        + WAYS[0])
        self.assertTrue(self.ran_natively("child"))
        self.assertIn(b"show.py", (self.sandbox.folder / "own").read_bytes())

    def test_a_process_keeps_them_through_exec(self) -> None:
        self.run_parent("os.execv(show[0], show)")
        self.assertTrue(self.ran_natively("parent"))
        self.assertIn(b"show.py", (self.sandbox.folder / "recording").read_bytes())


class Libraries(ChildrenTest):
    # A worker that ends by os._exit writes no counters.
    EXIT_IN_FULL = "import ctypes; ctypes.PyDLL(None).exit(0)"

    def test_multiprocessing(self) -> None:
        for method in ("fork", "spawn", "forkserver"):
            program = WORK + f"""
import multiprocessing
def child():
    print(work(50000), sys.executable, sys.argv, digest(os.environ), flush=True)
    {self.EXIT_IN_FULL}
if __name__ == "__main__":
    worker = multiprocessing.get_context("{method}").Process(target=child)
    worker.start()
    worker.join()
"""
            with self.subTest(method):
                self.check(program)
                self.check(program, False, **OFF)

    def test_pytest_xdist(self) -> None:
        self.sandbox.write("test_work.py", WORK + "def test(): assert work(50000)")
        for variables, is_native in (({}, True), (OFF, False)):
            self.run_afresh([PYTHON.client, "-m", "pytest", "-n1", "test_work.py"], variables)
            self.assert_workers(1, is_native)

    def test_uvicorn(self) -> None:
        # Each worker works as it starts, and the second one to do so ends the server.
        self.sandbox.write("service.py", WORK + f"""
import signal
async def app(scope, receive, send):
    work(50000)
    os.close(os.open(f"done-{{os.getppid()}}-{{os.getpid()}}", os.O_CREAT))
    await receive()
    await send({{"type": "lifespan.startup.complete"}})
    if sum(name.startswith(f"done-{{os.getppid()}}-") for name in os.listdir()) == 2:
        os.kill(os.getppid(), signal.SIGTERM)
    await receive()
    {self.EXIT_IN_FULL}
""")
        command = [PYTHON.client, "-m", "uvicorn", "service:app", "--workers=2", "--uds=socket",
                   "--timeout-worker-healthcheck=100"]
        for variables, is_native in (({}, True), (OFF, False)):
            self.run_afresh(command, variables)
            self.assert_workers(2, is_native)
