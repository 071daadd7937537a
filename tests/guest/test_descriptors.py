"""A program may close any descriptor, and get its number again."""

from tests.clients.support import EAGER
from tests.guest.support import OUTPUTS, GuestTest

SOCKETS = """
run "before"
process.close_descriptors()
local ends = {}
for i = 1, 60, 2 do ends[i], ends[i + 1] = process.socket_pair() end
for _, socket in ipairs(ends) do process.send(socket, "hello") end
run "after"
for _, socket in ipairs(ends) do print(process.receive(socket)) end
"""


class Descriptors(GuestTest):
    def test_sockets_take_our_numbers(self) -> None:
        self.check(SOCKETS, ["before", "after"])

    def test_it_is_no_failure_in_eager_mode(self) -> None:
        self.check(SOCKETS, ["before", "after"], EAGER)

    def test_python(self) -> None:
        self.check_python("closed_fds_socket.py")

    def test_a_forked_child_closes_none_of_its_own(self) -> None:
        self.check("""
            run "before"
            if process.fork() > 0 then return process.reap() end
            """ + SOCKETS.replace('run "before"', ""), ["before", "after"])

    def test_files_take_the_numbers_of_a_recording(self) -> None:
        # The last ones are the recording itself, so only the open file tells them from ours.
        script = self.script("""
            run "before"
            process.close_descriptors()
            local files = {}
            for i = 1, 60 do files[i] = assert(io.open(i < 40 and "empty" or "recording", "w")) end
            for _ = 1, 20 do run "after" end
            print(#read "empty", #read "recording")
            for _, file in ipairs(files) do assert(file:close()) end
            """)
        result, native = self.run_client([self.language.client, script], OUTPUTS)
        self.assertEqual((result.status, native), (0, {"before", "after"}), result.stderr)
        self.assertEqual(result.stdout.splitlines()[-1], "0\t0")
        self.assertRegex(result.stderr, "^tierup: cannot record to .*: the program closed it\n$")

    def test_the_next_numbers_are_the_programs_and_none_of_ours_survives_exec(self) -> None:
        self.check("""
            run "loop"
            print(process.socket_pair())
            os.execute("ls /proc/self/fd")
            """, ["loop"], OUTPUTS)
