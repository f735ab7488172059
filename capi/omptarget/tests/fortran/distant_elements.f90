! llvm-fails: the second element gets storage of its own, where the region does not look
! flang gives the array an entry for the first of the elements alone.
include 'check.inc'

program distant_elements
  use checks
  implicit none
  type block
    integer, allocatable :: cells(:)
  end type
  type(block), allocatable :: mesh(:)

  allocate(mesh(500))
  allocate(mesh(2)%cells(4), mesh(400)%cells(4), source=1)
  !$omp target map(to: mesh(2)%cells) map(tofrom: mesh(400)%cells)
  mesh(2)%cells(1) = 6
  mesh(400)%cells(4) = mesh(2)%cells(1)
  !$omp end target
  call check(mesh(400)%cells(4) == 6 .and. mesh(2)%cells(1) == 1, 'both elements are on the device')
end program
