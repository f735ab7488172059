! A pointer leads to the device's copy of its target, and keeps the host's target on the host.
include 'check.inc'

program pointers
  use checks
  implicit none
  integer, target :: first(8), second(4)
  integer, pointer :: p(:)
  logical :: has_target

  first = 1
  second = 2
  !$omp target data map(tofrom: first, second)
  p => first(3:6)
  !$omp target map(tofrom: p)
  p(1) = 10
  !$omp end target
  p => second
  !$omp target map(tofrom: p)
  p(4) = 20
  !$omp end target
  call check(first(3) == 1 .and. second(4) == 2, 'the regions have worked on the copies')
  !$omp end target data
  call check(first(3) == 10 .and. second(4) == 20, 'each target has its own result')
  call check(associated(p, second), 'the pointer is unchanged on the host')

  nullify(p)
  !$omp target map(to: p) map(from: has_target)
  has_target = associated(p)
  !$omp end target
  call check(.not. has_target, 'a null pointer stays null')
end program
