! llvm-fails: the program takes the array's data for a descriptor
! `use_device_addr` hands the device's copy of an allocatable to host code.
include 'check.inc'

program device_addresses
  use checks
  use, intrinsic :: iso_c_binding, only: c_associated, c_loc, c_ptr
  implicit none
  integer, allocatable, target :: a(:)
  type(c_ptr) :: on_host, on_device
  integer :: length

  allocate(a(40), source=1)
  on_host = c_loc(a)
  !$omp target data map(tofrom: a)
  !$omp target data use_device_addr(a)
  on_device = c_loc(a)
  length = size(a)
  ! A CPU device's memory can be reached from here.
  a(40) = 2
  !$omp end target data
  call check(length == 40 .and. a(40) == 1 .and. .not. c_associated(on_device, on_host), 'it has named the copy')
  !$omp end target data
  call check(a(40) == 2 .and. .not. is_mapped(a(1)), 'the copy has come back')

  !$omp target data map(to: a) use_device_addr(a)
  a(40) = 3
  !$omp end target data
  call check(a(40) == 2 .and. .not. is_mapped(a(1)), 'one directive can map it too')
end program
