! What the programs share.
module checks
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  interface
    ! This takes the variable itself, which then needs no `target` attribute.
    integer(c_int) function target_is_present(element, device) bind(c, name='omp_target_is_present')
      import :: c_int
      integer(c_int), intent(in) :: element
      integer(c_int), value :: device
    end function
  end interface
contains
  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what
  end subroutine

  logical function is_mapped(element)
    integer, intent(in) :: element
    is_mapped = target_is_present(element, 0) /= 0
  end function
end module
