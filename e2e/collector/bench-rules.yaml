runs: {settle: 1s}
