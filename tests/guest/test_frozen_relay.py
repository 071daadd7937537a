"""A relay that takes no greeting must not use up what the user's programs need."""

import os
import signal
import socket

from tests.guest.support import GuestTest

USUAL_FILE_LIMIT = 1024


class FrozenRelay(GuestTest):
    def test_greetings_leave_room_for_descriptors_in_flight(self) -> None:
        """The kernel's limit does not hold for root, so this counts the VMs that can wait."""
        self.sandbox.environment["TIERUP_FROZEN_AFTER"] = "0"
        self.check('run "loop"', ["loop"])
        (path,) = self.sandbox.folder.glob("tierup/relay-*.sock")

        def call() -> int:
            with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as vm:
                vm.connect(str(path))
                return vm.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)

        relay = call()
        os.kill(relay, signal.SIGSTOP)
        try:
            with self.assertRaises(BlockingIOError):
                for _ in range(USUAL_FILE_LIMIT * 3 // 4):
                    call()
            self.check('run "interpreted"', [])
        finally:
            os.kill(relay, signal.SIGCONT)
