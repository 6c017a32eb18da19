! For callees.f90, which cannot read this.
real function elsewhere()
  use store
  !$omp declare target
  elsewhere = open_table(1) + secret_at(1)
end function
