// Fits y = 3x by gradient descent. Each rank has one point.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("rank %d runs in %s\n", rank, getenv("CONTAINER_ID"));
  const double x = rank + 1;
  double slope = 0;
  for (int step = 0; step < 10; ++step) {
    const double error = (slope * x) - (3 * x);
    double sums[] = {error * error, 2 * error * x};
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    slope -= 0.05 * sums[1] / size;
    printf("rank %d of %d: loss %.5f\n", rank, size, sums[0] / size);
  }
  MPI_Finalize();
  return 0;
}
