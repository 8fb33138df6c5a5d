apiVersion: v2
name: outrigger
description: Keeps LLM calls succeeding when providers throttle and fail
version: 0.1.0
kubeVersion: ">=1.30.0-0" # for the sleep before a pod stops
