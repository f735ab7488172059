! Common blocks: whole, by member, and with `declare target`.
include 'check.inc'

subroutine bump()
  implicit none
  integer :: low, middle, high
  common /shared/ low, middle, high
  !$omp target map(tofrom: high)
  high = high + 100
  !$omp end target
end subroutine

program common_blocks
  use checks
  implicit none
  external :: bump
  integer :: low, middle, high, kept
  common /shared/ low, middle, high
  common /resident/ kept
  !$omp declare target(/resident/)

  low = 1
  middle = 2
  high = 3
  !$omp target data map(tofrom: /shared/)
  !$omp target map(tofrom: /shared/)
  middle = low + high
  !$omp end target
  call bump()
  call check(middle == 2 .and. high == 3, 'both regions have worked on the one copy')
  !$omp end target data
  call check(middle == 4 .and. high == 103, 'the block has come back')

  kept = 6
  !$omp target update to(kept)
  kept = 0
  !$omp target map(from: low) map(to: kept)
  low = kept
  !$omp end target
  call check(low == 6, 'a declared block lives on the device')
end program
