! Derived types with allocatable components, mapped whole and a component at a time.
include 'check.inc'

program components
  use checks
  implicit none
  type field
    integer :: id
    integer, allocatable :: values(:)
    integer :: tail
  end type
  type model
    integer :: step
    type(field), allocatable :: inner
  end type
  type(field) :: f
  type(field), allocatable :: on_heap
  type(model) :: m

  f%id = 1
  allocate(f%values(4), source=1)
  !$omp target data map(tofrom: f, f%values)
  !$omp target
  f%values(2) = f%id + 10
  !$omp end target
  call check(f%values(2) == 1, 'the region has worked on the copy')
  !$omp end target data
  call check(f%values(2) == 11 .and. .not. is_mapped(f%id), 'the component has come back')

  allocate(on_heap)
  on_heap%id = 5
  !$omp target map(to: on_heap%id) map(from: on_heap%tail)
  on_heap%tail = on_heap%id
  on_heap%id = 0
  !$omp end target
  call check(on_heap%tail == 5 .and. on_heap%id == 5, 'members behind a descriptor keep their map types')

  allocate(m%inner)
  allocate(m%inner%values(3), source=2)
  m%step = 4
  !$omp target enter data map(to: m%step, m%inner%values)
  !$omp target map(alloc: m%step, m%inner%values)
  m%inner%values(3) = m%step
  !$omp end target
  call check(m%inner%values(3) == 2, 'the nested component has a copy')
  !$omp target exit data map(from: m%step, m%inner%values)
  call check(m%inner%values(3) == 4, 'the nested component has come back')
  call check(.not. (is_mapped(m%step) .or. is_mapped(m%inner%id) .or. is_mapped(m%inner%values(1))), 'nothing is left')
end program
