module cases
  use openacc
  implicit none

  type leaf
    integer, allocatable :: values(:)
  end type

  type branch
    type(leaf), allocatable :: leaves(:)
  end type

  type view
    integer, pointer :: values(:)
  end type

contains

  ! Checks FORTRAN-1, FORTRAN-3, as libgomp.
  subroutine a_region_gets_the_hosts_bounds() bind(c)
    integer, allocatable :: a(:)
    allocate(a(-1:1), source=0)
    !$acc serial copy(a)
    a(-1) = lbound(a, 1)
    !$acc end serial
    !$omp target map(a)
    a(1) = ubound(a, 1)
    !$omp end target
    if (any(a /= [-1, 0, 1])) error stop
    deallocate(a)
  end subroutine

  ! Checks FORTRAN-2, FORTRAN-3.
  subroutine a_new_allocation_brings_its_bounds() bind(c)
    integer, allocatable :: a(:)
    integer :: n, seen
    do n = 2, 4
      allocate(a(n:2 * n), source=n)
      !$acc enter data copyin(a)
      !$acc serial present(a) copyout(seen)
      seen = size(a) * a(2 * n)
      !$acc end serial
      !$acc exit data copyout(a)
      if (seen /= (n + 1) * n) error stop 1
      !$omp target enter data map(to: a)
      !$omp target map(from: seen)
      seen = lbound(a, 1) * a(2 * n)
      !$omp end target
      !$omp target exit data map(from: a)
      if (seen /= n * n) error stop 2
      deallocate(a)
    end do
  end subroutine

  ! Checks FORTRAN-2.
  subroutine a_pointer_brings_its_latest_target() bind(c)
    integer, target :: a(2), b(3)
    integer, pointer :: p(:)
    a = 0
    b = 0
    p => a
    !$acc data copy(p)
    p => b
    !$acc serial copy(p)
    p(size(p)) = 1
    !$acc end serial
    !$acc end data
    !$omp target data map(p)
    p => a
    !$omp target map(p)
    p(size(p)) = 2
    !$omp end target
    !$omp end target data
    if (any(a /= [0, 2]) .or. any(b /= [0, 0, 1])) error stop
  end subroutine

  subroutine enter(a)
    integer, target :: a(2)
    integer, pointer :: p(:)
    p => a
    !$acc enter data copyin(p)
  end subroutine

  subroutine enter_from_a_frame_that_ends(a)
    integer :: a(2)
    integer, volatile :: depth(1024)
    depth = 0
    call enter(a)
  end subroutine

  subroutine cover_the_stack()
    integer :: scratch(4096)
    !$acc enter data create(scratch)
    !$acc exit data delete(scratch)
  end subroutine

  subroutine double_and_leave(a)
    integer :: a(:)
    !$acc serial present(a)
    a(:) = 2 * a(:)
    !$acc end serial
    !$acc exit data copyout(a)
  end subroutine

  ! Checks FORTRAN-4, unlike libgomp.
  subroutine a_dead_descriptor_makes_way() bind(c)
    integer :: a(2)
    a = [1, 2]
    call enter_from_a_frame_that_ends(a)
    print '(a)', 'warning[libgomp-rejects]'
    flush(6)
    call cover_the_stack()
    call double_and_leave(a)
    if (any(a /= [2, 4]) .or. acc_is_present(a)) error stop
  end subroutine

  ! Checks FORTRAN-5, as libgomp.
  subroutine components_attach_at_any_depth() bind(c)
    type(branch) :: tree
    integer :: i
    allocate(tree%leaves(2))
    tree%leaves(1)%values = [1]
    tree%leaves(2)%values = [2, 2]
    !$acc enter data copyin(tree)
    !$acc enter data copyin(tree%leaves)
    do i = 1, 2
      !$acc enter data copyin(tree%leaves(i)%values)
    end do
    !$acc serial present(tree)
    tree%leaves(2)%values(2) = tree%leaves(1)%values(1) + 10
    !$acc end serial
    do i = 1, 2
      !$acc exit data copyout(tree%leaves(i)%values)
    end do
    !$acc exit data copyout(tree%leaves)
    !$acc exit data copyout(tree)
    if (any(tree%leaves(2)%values /= [2, 11])) error stop
  end subroutine

  ! Checks FORTRAN-2, FORTRAN-5, unlike libgomp.
  subroutine a_component_brings_its_new_bounds() bind(c)
    type(leaf) :: leaves(1)
    integer :: seen
    leaves(1)%values = [1]
    !$acc enter data copyin(leaves)
    leaves(1)%values = [1, 2, 3]
    !$acc enter data copyin(leaves(1)%values)
    !$acc serial present(leaves) copyout(seen)
    seen = size(leaves(1)%values)
    !$acc end serial
    if (seen /= 3) error stop
  end subroutine

  ! Checks FORTRAN-5.
  subroutine a_pointer_component_attaches_in_openmp() bind(c)
    integer, target :: a(3)
    type(view) :: v
    a = 0
    v%values => a
    !$omp target map(v, v%values)
    v%values(size(v%values)) = 1
    !$omp end target
    if (any(a /= [0, 0, 1]) .or. .not. associated(v%values, a)) error stop
  end subroutine

  logical function is_missing_on_device(a)
    integer, optional :: a(:)
    logical :: in_openacc, in_openmp
    !$acc serial copy(a) copyout(in_openacc)
    in_openacc = present(a)
    !$acc end serial
    !$omp target map(a) map(from: in_openmp)
    in_openmp = present(a)
    !$omp end target
    if (in_openacc .neqv. in_openmp) error stop
    is_missing_on_device = .not. in_openacc
  end function

  ! Checks FORTRAN-6, as libgomp.
  subroutine what_is_absent_stays_absent() bind(c)
    integer, allocatable :: a(:)
    logical :: is_allocated
    if (.not. is_missing_on_device()) error stop 1
    !$acc serial copy(a) copyout(is_allocated)
    is_allocated = allocated(a)
    !$acc end serial
    if (is_allocated) error stop 2
    allocate(a(2), source=0)
    if (is_missing_on_device(a)) error stop 3
  end subroutine
end module
