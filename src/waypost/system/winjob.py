"""Windows job objects, which stand in for process groups there.

`taskkill /T` cannot find a process whose parent has ended. A job keeps every descendant, and Windows ends them all when
the job's last handle closes, so they do not outlive a waypost that is killed.
"""

import sys

if sys.platform == "win32":
    import ctypes
    import struct
    from ctypes import wintypes
    from typing import Any

    SUSPENDED = 0x4  # CREATE_SUSPENDED

    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _BREAKAWAY_OK = 9, 0x2000, 0x800
    _SET_QUOTA, _TERMINATE, _SUSPEND_RESUME, _ALL_THREADS = 0x100, 0x1, 0x2, 0x4
    _LIMITS = struct.Struct("qqINNINII6Q4N" if sys.maxsize > 2**32 else "qqINNINII4x6Q4N")
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    for _name in ("CreateJobObjectW", "CreateToolhelp32Snapshot", "OpenProcess", "OpenThread"):
        getattr(_kernel, _name).restype = wintypes.HANDLE

    _jobs: dict[int, wintypes.HANDLE] = {}

    def adopt(pid: int) -> None:
        """Put a process that was started suspended in a job of its own, and let it run."""
        _jobs[pid] = job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _LIMITS.pack(0, 0, _KILL_ON_CLOSE | _BREAKAWAY_OK, *[0] * 16)
        _checked(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits)))
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_SET_QUOTA | _TERMINATE, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(job, process))
        finally:
            _kernel.CloseHandle(process)
        _resume(pid)

    def end(pid: int) -> None:
        """End an adopted process and all its descendants."""
        if job := _jobs.pop(pid, None):
            _kernel.TerminateJobObject(job, 1)
            _kernel.CloseHandle(job)

    def _resume(pid: int) -> None:
        """Let a suspended process run. Popen closes the handle of its first thread, so that has to be looked up."""
        threads = wintypes.HANDLE(_kernel.CreateToolhelp32Snapshot(_ALL_THREADS, 0))
        entry = (wintypes.DWORD * 7)(28)  # THREADENTRY32: its size, a count, the thread, its process, and three more
        try:
            found = _checked(_kernel.Thread32First(threads, entry))
            while found:
                if entry[3] == pid:
                    thread = wintypes.HANDLE(_checked(_kernel.OpenThread(_SUSPEND_RESUME, False, entry[2])))
                    _kernel.ResumeThread(thread)
                    _kernel.CloseHandle(thread)
                found = _kernel.Thread32Next(threads, entry)
        finally:
            _kernel.CloseHandle(threads)

    def _checked(result: Any) -> Any:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result
