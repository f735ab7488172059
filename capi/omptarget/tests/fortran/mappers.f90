! A declared mapper chooses the section that is mapped.
include 'check.inc'

program mappers
  use checks
  implicit none
  type vector
    integer :: length
    integer, pointer :: values(:)
  end type
  !$omp declare mapper(vector :: v) map(v%length, v%values(1:v%length))
  type(vector) :: one
  integer, target :: store(8)

  store = 1
  one%length = 3
  one%values => store
  !$omp target data map(tofrom: one)
  call check(is_mapped(store(3)) .and. .not. is_mapped(store(4)), 'the mapper has chosen the section')
  !$omp target map(tofrom: one)
  one%values(one%length) = 9
  !$omp end target
  call check(store(3) == 1, 'the region has worked on the copy')
  !$omp end target data
  call check(store(3) == 9 .and. associated(one%values, store), 'the section has come back')
end program
