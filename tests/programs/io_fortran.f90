! Writes 1000 lines of ten bytes and reads them back.
program io_fortran
  implicit none
  integer :: unit, i, number, lines
  open (newunit=unit, file='data', action='write')
  do i = 1, 1000
    write (unit, '(i9)') i
  end do
  close (unit)
  lines = 0
  open (newunit=unit, file='data', action='read')
  do i = 1, 1000
    read (unit, '(i9)') number
    if (number == i) lines = lines + 1
  end do
  close (unit)
  print '(i0)', lines
end program
