! Module variables with `declare target`: plain, allocatable and linked.
include 'check.inc'

module state
  implicit none
  integer :: counter = 5, table(4) = 0
  integer, allocatable :: work(:)
  !$omp declare target(counter, work)
  !$omp declare target link(table)
contains
  subroutine count_work()
    !$omp declare target
    counter = counter + size(work) + work(1)
  end subroutine
end module

program module_variables
  use checks
  use state
  implicit none
  integer :: length

  do length = 2, 3
    allocate(work(length), source=10)
    !$omp target enter data map(to: work)
    !$omp target
    call count_work()
    !$omp end target
    !$omp target exit data map(delete: work)
    deallocate(work)
  end do
  call check(counter == 5, 'the device has a counter of its own')
  !$omp target update from(counter)
  call check(counter == 30, 'each allocation has been seen')

  !$omp target map(tofrom: table)
  table(2) = 7
  !$omp end target
  call check(table(2) == 7 .and. .not. is_mapped(table(1)), 'a linked variable is mapped by the region')
end program
