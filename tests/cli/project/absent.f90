! Wrong, and passes under host fallback.
program absent
  implicit none
  integer :: cells(4), i
  !$acc parallel loop present(cells)
  do i = 1, 4
    cells(i) = i
  end do
  print *, sum(cells)
end program
