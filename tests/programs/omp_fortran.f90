! Ten regions of three threads, each with a loop, a critical section and both kinds of lock.
program omp_fortran
  use omp_lib
  implicit none
  integer :: round, i, looped = 0, guarded = 0, locked = 0
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest_lock

  call omp_init_lock(lock)
  call omp_init_nest_lock(nest_lock)
  do round = 1, 10
    !$omp parallel num_threads(3) reduction(+:looped)
    !$omp do schedule(dynamic)
    do i = 1, 100
      looped = looped + i
    end do
    !$omp critical
    guarded = guarded + 1
    !$omp end critical
    call omp_set_lock(lock)
    call omp_set_nest_lock(nest_lock)
    locked = locked + omp_test_nest_lock(nest_lock)
    call omp_unset_nest_lock(nest_lock)
    call omp_unset_nest_lock(nest_lock)
    call omp_unset_lock(lock)
    !$omp end parallel
  end do
  if (looped /= 50500 .or. guarded /= 30 .or. locked /= 60) error stop 'wrong results'
end program omp_fortran
