! Lets one source use any of MPI's three Fortran bindings: -DBINDING_mpifh, -DBINDING_use_mpi or -DBINDING_f08.
#if defined(BINDING_f08)
#define USE_MPI use mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define SOURCE_OF(status) status%MPI_SOURCE
#else
#define USE_MPI use mpi
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define SOURCE_OF(status) status(MPI_SOURCE)
#endif
