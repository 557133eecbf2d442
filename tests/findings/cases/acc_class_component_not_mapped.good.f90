! A type-bound procedure maps its object, but not the component.
module solvers
  type solver
    real, allocatable :: x(:)
  end type
contains
  subroutine start(self)
    class(solver) :: self
    allocate (self%x(10), source=0.0)
    !$acc enter data copyin(self)
    !$acc enter data copyin(self%x)
  end subroutine

  subroutine step(self)
    class(solver) :: self
    !$acc parallel loop present(self)
    do i = 1, 10
      self%x(i) = i
    end do
  end subroutine
end module

program main
  use solvers
  type(solver) :: s
  call start(s)
  call step(s)
end program
