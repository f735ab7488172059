! A descriptor that stays on the device follows the host's when its array is gone.
include 'check.inc'

module state
  implicit none
  integer, allocatable :: work(:)
  !$omp declare target(work)
end module

program deallocated
  use checks
  use state
  implicit none
  logical :: is_allocated

  allocate(work(4), source=1)
  !$omp target map(to: work)
  work(1) = 2
  !$omp end target
  call check(work(1) == 1, 'the region has worked on a copy')
  deallocate(work)
  !$omp target map(to: work) map(from: is_allocated)
  is_allocated = allocated(work)
  !$omp end target
  call check(.not. is_allocated, 'the device has no stale array')
end program
