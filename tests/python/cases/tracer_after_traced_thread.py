# A tracer sees hot functions, also after a thread has ended with its own tracer still set.
import sys
import threading


def add(n):
    return n + 1


def loop():
    for n in range(20000):
        add(n)


loop()
thread = threading.Thread(target=sys.settrace, args=(lambda *_: None,))
thread.start()
thread.join()
sys.monitoring.restart_events()
loop()
calls = []
sys.settrace(lambda frame, event, arg: calls.append(event))
loop()
sys.settrace(None)
print(len(calls))
