apiVersion: v2
name: govern
description: A SQL proxy that enforces access policies written on tags
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
