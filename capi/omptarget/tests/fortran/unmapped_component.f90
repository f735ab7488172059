! exit: failure
! stderr: at line 15 in the main program: `mesh(2)%cells` (
! stderr: must be present
program unmapped_component
  implicit none
  type block
    integer, allocatable :: cells(:)
  end type
  type(block) :: mesh(3)
  integer :: last

  allocate(mesh(2)%cells(4), source=1)
  last = 4
  ! flang gives no name to the entry of the array behind the descriptor.
  !$omp target map(present, tofrom: mesh(2)%cells)
  mesh(2)%cells(last) = 2
  !$omp end target
end program
