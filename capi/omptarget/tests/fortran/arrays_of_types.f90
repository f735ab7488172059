! Arrays of a derived type that has an allocatable component.
include 'check.inc'

program arrays_of_types
  use checks
  implicit none
  type block
    integer :: id
    integer, allocatable :: cells(:)
  end type
  type grid
    integer :: level
    type(block), allocatable :: blocks(:)
  end type
  type(block) :: fixed(3)
  type(grid) :: g
  integer :: i

  allocate(g%blocks(3))
  do i = 1, 3
    fixed(i)%id = i
    allocate(fixed(i)%cells(i), g%blocks(i)%cells(4), source=i)
  end do

  !$omp target map(tofrom: fixed)
  fixed(3)%cells(3) = fixed(2)%cells(2) + fixed(1)%id + 10
  !$omp end target
  call check(fixed(3)%cells(3) == 13, 'the whole array is mapped with its components')

  !$omp target data map(tofrom: g%blocks(2)%cells, g%blocks(3)%cells)
  !$omp target map(alloc: g%blocks(2)%cells, g%blocks(3)%cells)
  g%blocks(3)%cells(1) = g%blocks(2)%cells(4) + 20
  !$omp end target
  call check(g%blocks(3)%cells(1) == 3 .and. .not. is_mapped(g%blocks(1)%cells(1)), 'just two components have copies')
  !$omp end target data
  call check(g%blocks(3)%cells(1) == 22, 'the component has come back')
end program
