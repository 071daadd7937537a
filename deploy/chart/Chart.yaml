apiVersion: v2
name: tierup
description: Replicas of the Tierup JIT compile daemon, with mutual TLS and a shared cache
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
