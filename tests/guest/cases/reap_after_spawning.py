# A subreaper that never gets hot itself starts a Python that does, and waits for all its children.
import ctypes, os, signal, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
command = [sys.executable, "-c", "for i in range(3_000_000): pass"]
if sys.argv[1] == "vfork":
    subprocess.run(command, check=True)
else:
    os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
signal.alarm(5)
try:
    print("adopted", os.wait())
except ChildProcessError:
    print("no child left")
