# A subreaper that never gets hot itself starts a Python that does, and waits for all its children.
import ctypes, os, signal, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
earlier = subprocess.Popen(["sleep", "60"]) if sys.argv[1] == "beside_a_child" else None
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
command = [sys.executable, "-c", "for i in range(3_000_000): pass"]
if sys.argv[1] != "posix_spawn":
    subprocess.run(command, check=True)
else:
    os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
if earlier:
    earlier.kill()
    earlier.wait()
signal.alarm(5)
try:
    print("adopted", os.wait())
except ChildProcessError:
    print("no child left")
