! A module procedure, an external one, one that uses its host's variables, a named region and a pause.
module solver
    implicit none
contains
    subroutine relax(x)
        real, intent(inout) :: x
        x = x + 1
    end subroutine
end module

subroutine smooth(x)
    use solver
    real, intent(inout) :: x
    call relax(x)
    call relax(x)
end subroutine

subroutine sweep(x)
    real, intent(inout) :: x
    integer :: i, visits
    visits = 0
    do i = 1, 5
        call visit(i)
    end do
    if (visits /= 15) error stop "lost a host variable"
contains
    subroutine visit(weight)
        integer, intent(in) :: weight
        visits = visits + weight
        call smooth(x)
    end subroutine
end subroutine

program heat
    use strail
    character(len=20) :: padded = "iterate"
    real :: x = 0
    integer :: i
    do i = 1, 3
        call strail_region_begin(padded)
        call sweep(x)
        call strail_region_end("iterate")
    end do
    call strail_pause()
    call sweep(x)
    call strail_resume()
    if (nint(x) /= 40) error stop "wrong sum"
end program
