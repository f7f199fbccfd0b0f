"""root_paths.py PREFIX PID TEXT: from the files of `strace -ff -y -o PREFIX -p PID` on a process of root's, prints each
program that was started, as "start UID PATH", and each call on a path that holds TEXT, as "touch UID CALL"."""
import os
import re
import sys

prefix, first_pid, text = sys.argv[1:]


def follow(pid, uid):
    if not os.path.exists(f"{prefix}.{pid}"):
        return
    with open(f"{prefix}.{pid}", errors="replace") as lines:
        calls = [re.match(r"(\w+)\((.*)\) += (-?\d+)", line) for line in lines]
    for name, arguments, result in (call.groups() for call in calls if call):
        if name in ("clone", "clone3", "fork", "vfork"):
            follow(result, uid)
        elif name in ("setuid", "setreuid", "setresuid"):
            effective = int(arguments.split(", ")[0 if name == "setuid" else 1])
            uid = effective if result == "0" and effective != -1 else uid
        elif name == "execve":
            print("start", uid, arguments.split('"')[1])
        elif text in re.sub(r"AT_FDCWD<[^>]*>", "", arguments):
            print("touch", uid, f"{name}({arguments})")


follow(first_pid, 0)
