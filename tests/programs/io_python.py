"""Writes 1000 lines of ten bytes and reads them back, around a child that takes the file as its output."""
import subprocess

with open("data", "w") as out:
    subprocess.run(["true"], stdout=out, check=True)
    out.writelines(f"{i:9}\n" for i in range(1000))
with open("data") as lines:
    print(sum(1 for _ in lines))
