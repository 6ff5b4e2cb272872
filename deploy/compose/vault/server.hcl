storage "file" { path = "/vault/file/storage" }

listener "tcp" {
  address     = "0.0.0.0:8200"
  tls_disable = true
}

api_addr           = "http://127.0.0.1:8200"
disable_clustering = true
disable_mlock      = true
