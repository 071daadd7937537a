"""executed_opcodes.py MODULE.LOOP...: prints the opcodes that none of these census loops runs."""

import dis
import importlib
import sys

executed = set()


def note(code, offset):
    if "census" in code.co_filename or code.co_filename == "<string>":
        executed.add((code, offset))
    return sys.monitoring.DISABLE


def main():
    loops = [getattr(importlib.import_module(f"bench.census.{module}"), name)
             for module, name in (each.split(".") for each in sys.argv[1:])]
    monitoring = sys.monitoring
    monitoring.use_tool_id(0, "census")
    monitoring.register_callback(0, monitoring.events.INSTRUCTION, note)
    monitoring.set_events(0, monitoring.events.INSTRUCTION)
    for loop in loops:
        loop(40)
    monitoring.set_events(0, 0)
    seen = {dis.opname[code.co_code[offset]] for code, offset in executed}
    # These have no event, so it is enough that their function ran.
    silent = {"COPY_FREE_VARS", "END_FOR", "MAKE_CELL", "RESUME", "RETURN_GENERATOR"}
    for code in {code for code, _ in executed}:
        seen |= silent & {each.opname for each in dis.get_instructions(code)}
    print(*sorted(name for name, number in dis.opmap.items()
                  if number < dis.opmap["INSTRUMENTED_END_FOR"] and name not in seen))


main()
