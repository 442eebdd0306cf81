# mpicc fit.c -o fit && heddle submit job.yaml --file fit
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mpi-example
spec:
  plugins:
    mpi: []
  tasks:
    - name: master
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template:
        spec:
          containers:
            - command:
                - sh
                - -c
                - mpirun --allow-run-as-root --host $MPI_HOST -np 2 sh -c '$HEDDLE_WORK_DIR/fit'
    - name: worker
      replicas: 2
      template:
        spec:
          containers:
            - command: [/usr/sbin/sshd, -D]
