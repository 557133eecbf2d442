! Jacobi iteration on a plate with one hot edge. A correct OpenMP program.
!
!     offmap run examples/jacobi.f90
program jacobi
  implicit none
  integer, parameter :: n = 33
  real(8), allocatable :: now(:, :), next(:, :)
  real(8) :: change
  integer :: i, j

  allocate (now(n, n), next(n, n))
  now = 0
  now(:, 1) = 100
  change = huge(change)

  !$omp target data map(tofrom: now) map(alloc: next)
  do while (change > 1d-5)
    change = 0
    !$omp target teams distribute collapse(2) reduction(max: change) map(tofrom: change)
    do j = 2, n - 1
      do i = 2, n - 1
        next(i, j) = (now(i - 1, j) + now(i + 1, j) + now(i, j - 1) + now(i, j + 1)) / 4
        change = max(change, abs(next(i, j) - now(i, j)))
      end do
    end do
    !$omp target teams distribute collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        now(i, j) = next(i, j)
      end do
    end do
  end do
  !$omp end target data

  print '(a, f5.1)', 'centre:', now((n + 1) / 2, (n + 1) / 2)
end program
