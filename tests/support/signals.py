"""For `preexec_fn`, in tests that send a child a signal."""

import signal


def hear_all():
    """A test run under nohup, or in the background, would pass on its deafness."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
