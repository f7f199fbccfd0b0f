"""Python objects and buffers between two ranks. Python loads MPI late, and with local scope."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank
for number in range(10):
    if world.rank == 0:
        world.send({"number": number, "text": "x" * 1000 * number}, peer, tag=number)
    else:
        assert world.recv()["number"] == number
request = world.irecv(source=peer, tag=20)
world.isend([world.rank], peer, tag=20).wait()
assert request.wait() == [peer]
assert world.sendrecv(world.rank, peer) == peer
values = array("d", [world.rank] * 4)
world.Sendrecv_replace(values, peer)
total = world.allreduce(values[0])
names = world.gather(f"rank {world.rank}")
if world.rank == 0:
    print(total, names)
