! Dummy arguments have descriptors on the stack, whose addresses later calls reuse.
include 'check.inc'

module solver
  implicit none
contains
  subroutine bring(a)
    integer, intent(in) :: a(:, :)
    !$omp target enter data map(to: a)
  end subroutine

  subroutine add(a, amount, extra)
    integer, intent(inout) :: a(:)
    integer, intent(in) :: amount
    integer, intent(in), optional :: extra(:)
    logical :: has_extra
    has_extra = present(extra)
    !$omp target
    a(size(a)) = a(size(a)) + amount
    if (has_extra) a(1) = extra(2)
    !$omp end target
  end subroutine

  subroutine fetch(a)
    integer, intent(inout) :: a(:, :)
    !$omp target exit data map(from: a)
  end subroutine
end module

program assumed_shape
  use checks
  use solver
  implicit none
  integer :: m(4, 3), extra(2)

  m = 0
  extra = [8, 9]
  call bring(m)
  call add(m(:, 1), 1)
  call add(m(1:2, 3), 2, extra)
  call check(all(m == 0), 'the regions have worked on the copy')
  call fetch(m)
  call check(m(4, 1) == 1 .and. m(2, 3) == 2 .and. m(1, 3) == 9 .and. sum(m) == 12, 'each call has found its column')
  call check(.not. is_mapped(m(1, 1)), 'nothing is left')
end program
