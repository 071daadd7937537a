# A watchdog dumps the stack of a stuck program, as pytest's faulthandler_timeout does.
import _thread, faulthandler, os, re

reading, writing = os.pipe()
dumps = [None]
has_started = _thread.allocate_lock()

def read_dump():
    text = b""
    has_started.release()
    while b"<module>" not in text: text += os.read(reading, 4096)
    dumps[0] = text.decode()

def spin(n, arm_at):
    t = i = 0
    while i < n or (arm_at >= 0 and dumps[0] is None):
        if i == arm_at: faulthandler.dump_traceback_later(0.05, file=writing)
        t = (t * 31 + i) % 1000003
        i += 1
    return t

def request(n, arm_at): return spin(n, arm_at) + 1

def serve(count, n, arm_at):
    for _ in range(count): request(n, arm_at)

serve(10_000, 30, -1)
has_started.acquire()
_thread.start_new_thread(read_dump, ())
has_started.acquire()
serve(1, 30, 20)
faulthandler.cancel_dump_traceback_later()
# The main thread comes last.
print(re.findall(r" in (\S+)", dumps[0].split("Thread")[-1]))
