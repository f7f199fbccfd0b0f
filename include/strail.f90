! Named regions and pauses for programs that strail may record. Without strail every subroutine here does nothing.
! `strail cc` with gfortran finds the module by itself. Otherwise compile this file with the program.
module strail
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: strail_region_begin, strail_region_end, strail_pause, strail_resume

    ! As in strail.h.
    integer(c_int), parameter :: request_begin = 0, request_end = 1, request_pause = 2, request_resume = 3

    abstract interface
        subroutine request_hook(request, name, length) bind(c)
            import :: c_char, c_int, c_size_t
            integer(c_int), value :: request
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end subroutine
    end interface

    interface
        type(c_funptr) function dlsym(handle, symbol) bind(c, name="dlsym")
            import :: c_char, c_funptr, c_ptr
            type(c_ptr), value :: handle
            character(kind=c_char), intent(in) :: symbol(*)
        end function
    end interface

contains

    ! Fortran has no weak symbols, so the runtime is looked up. Threads that race here store the same values.
    recursive subroutine send(request, name)
        integer(c_int), intent(in) :: request
        character(len=*), intent(in) :: name
        integer(c_intptr_t), parameter :: unknown = -1
        integer(c_intptr_t), save :: address = unknown
        procedure(request_hook), pointer :: hook

        if (address == unknown) address = transfer(dlsym(c_null_ptr, "strail_hook_request"//c_null_char), address)
        if (address == 0) return
        call c_f_procpointer(transfer(address, c_null_funptr), hook)
        call hook(request, name, len(name, c_size_t))
    end subroutine

    ! Begins a region on the calling thread. Blanks at the end of a name do not count.
    recursive subroutine strail_region_begin(name)
        character(len=*), intent(in) :: name
        call send(request_begin, name)
    end subroutine

    ! Ends the calling thread's innermost region of this name.
    recursive subroutine strail_region_end(name)
        character(len=*), intent(in) :: name
        call send(request_end, name)
    end subroutine

    ! Stops recording in all threads of the process. Pauses do not nest.
    recursive subroutine strail_pause()
        call send(request_pause, "")
    end subroutine

    recursive subroutine strail_resume()
        call send(request_resume, "")
    end subroutine
end module
