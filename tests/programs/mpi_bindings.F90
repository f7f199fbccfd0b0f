! The calls of mpi_bindings.c, one for one, on two ranks.
#include "binding.inc"

module parts
#ifdef BINDING_mpifh
  implicit none
  include 'mpif.h'
#else
  USE_MPI
  implicit none
#endif
  integer :: rank, peer, error
  double precision :: results(8) = 0

contains

  subroutine blocking()
    STATUS(status)
    double precision :: values(3)
    integer :: count

    values = [1.5d0, 2.5d0, 3.5d0] * (rank + 1)
    if (rank == 1) then
      call MPI_Send(values, 3, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, error)
      call MPI_Ssend(values, 1, MPI_DOUBLE_PRECISION, 0, 2, MPI_COMM_WORLD, error)
    else
      call MPI_Recv(values, 3, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
      call MPI_Recv(values, 3, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status, error)
      call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, error)
      results(1) = sum(values) + 100 * count + 1000 * SOURCE_OF(status)
    end if
  end subroutine

  subroutine nonblocking()
    HANDLE(MPI_Request) :: requests(2)
    integer, asynchronous :: out(2), in(2)
    integer :: index

    out = [7, 8] + rank
    call MPI_Irecv(in, 2, MPI_INTEGER, peer, 3, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(out, 2, MPI_INTEGER, peer, 3, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Recv_init(in, 1, MPI_INTEGER, peer, 4, MPI_COMM_WORLD, requests(2), error)
    call MPI_Start(requests(2), error)
    call MPI_Send(out(2:2), 1, MPI_INTEGER, peer, 4, MPI_COMM_WORLD, error)
    call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE, error)
    call MPI_Request_free(requests(2), error)
    results(2) = in(1) + 100 * in(2)
  end subroutine

  subroutine in_place()
    double precision :: values(2)
    integer :: each(2)

    values = [0.25d0, 0.5d0] + rank
    call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    each(rank + 1) = 5 + rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, each, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
    results(3:4) = values * each
  end subroutine

  subroutine strings()
    character(len=MPI_MAX_OBJECT_NAME) :: name
    character(len=16) :: value
    HANDLE(MPI_Comm) :: reversed
    HANDLE(MPI_Info) :: info
    integer :: length
    logical :: found

    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
    call MPI_Comm_set_name(reversed, 'back to front', error)
    call MPI_Comm_get_name(reversed, name, length, error)
    call MPI_Info_create(info, error)
    call MPI_Info_set(info, 'colour', 'deep red', error)
    call MPI_Info_get(info, 'colour', 15, value, found, error)
    call MPI_Info_free(info, error)
    call MPI_Bcast(value, 8, MPI_CHARACTER, 0, reversed, error)
    call MPI_Comm_free(reversed, error)
    if (rank == 0) print '(a, "; ", a)', name(:length), value(:8)
  end subroutine

  subroutine one_sided()
    HANDLE(MPI_Win) :: window
    integer, asynchronous :: exposed(4), given(2)

    exposed = 0
    given = [20, 30] + rank
    call MPI_Win_create(exposed, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Put(given, 2, MPI_INTEGER, peer, 1_MPI_ADDRESS_KIND, 2, MPI_INTEGER, window, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Win_free(window, error)
    results(5:8) = exposed
  end subroutine
end module

program bindings
  use parts
  implicit none
  double precision :: start
  integer :: turn

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  peer = 1 - rank
  start = MPI_Wtime()
  do turn = 1, 3
    call blocking()
    call nonblocking()
    call in_place()
  end do
  call strings()
  call one_sided()
#ifdef BINDING_f08
  call MPI_Barrier(MPI_COMM_WORLD)
#else
  call MPI_Barrier(MPI_COMM_WORLD, error)
#endif
  if (MPI_Wtime() <= start .or. error /= MPI_SUCCESS) error stop
  if (rank == 0) print '(8f8.2)', results
  call MPI_Finalize(error)
end program
