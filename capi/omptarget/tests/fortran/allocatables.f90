! Allocatable arrays and scalars: whole, in sections, and allocated anew while their descriptor is mapped.
include 'check.inc'

program allocatables
  use checks
  implicit none
  integer, allocatable :: a(:), m(:, :), scalar
  integer :: seen(2)

  allocate(a(-3:6), source=1)
  !$omp target map(to: a) map(from: seen)
  seen(1) = lbound(a, 1) + a(6)
  a(0) = 5
  !$omp end target
  call check(seen(1) == -2 .and. a(0) == 1, 'a copy has the bounds and the values')

  !$omp target data map(tofrom: a(2:4))
  call check(is_mapped(a(2)) .and. .not. is_mapped(a(1)), 'only the section is mapped')
  !$omp target
  a(3) = 7
  !$omp end target
  call check(a(3) == 1, 'the region has worked on the copy')
  !$omp end target data
  call check(a(3) == 7 .and. .not. is_mapped(a(2)), 'the section has come back')

  allocate(m(4, 3), source=2)
  allocate(scalar, source=10)
  !$omp target enter data map(to: m, scalar)
  !$omp target map(alloc: scalar)
  m(2, 2) = scalar
  m(2, 3) = scalar
  !$omp end target
  !$omp target update from(m(:, 2))
  call check(m(2, 2) == 10 .and. m(2, 3) == 2, 'one column is updated')
  !$omp target exit data map(delete: m, scalar)
  call check(.not. is_mapped(m(1, 1)) .and. .not. is_mapped(scalar), 'both are deleted')

  deallocate(a)
  allocate(a(100), source=3)
  !$omp target map(from: seen)
  seen(1) = size(a)
  seen(2) = a(100)
  !$omp end target
  call check(all(seen == [100, 3]), 'a new allocation is seen')
end program
