! llvm-fails: only one character of each element is mapped
! Character variables whose length is known only at run time.
include 'check.inc'

program characters
  use checks
  implicit none
  character(:), allocatable :: text, words(:)
  character(2), allocatable :: pairs(:)

  text = 'hello'
  words = ['one', 'two', 'six']
  !$omp target data map(tofrom: text, words)
  !$omp target
  text(5:5) = words(3)(3:3)
  words(2)(2:2) = 'o'
  !$omp end target
  call check(text == 'hello', 'the region has worked on the copy')
  !$omp end target data
  call check(text == 'hellx' .and. words(2) == 'too', 'every character has come back')

  ! The section has as many bytes as the array has elements.
  pairs = ['aa', 'bb', 'cc', 'dd']
  !$omp target data map(tofrom: pairs(1:2))
  pairs(4) = 'zz'
  !$omp end target data
  call check(pairs(4) == 'zz', 'a section stays a section')
end program
