"""What Open MPI's launcher and MPICH's need to start any number of ranks on this machine."""

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    # Open MPI goes through TCP, as it would between machines, but on loopback.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "127.0.0.0/8",
    "OMPI_MCA_oob_tcp_if_include": "127.0.0.0/8",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "HWLOC_COMPONENTS": "-gl",  # which would look for X servers
}
