AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: paylatch, a payment gateway

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: arm64 costs less, and needs `rustup target add aarch64-unknown-linux-gnu`.

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 29
    Environment:
      Variables:
        PAYLATCH_TABLE: !Ref Table
        PAYLATCH_QUEUE_URL: !Ref Queue
        PAYLATCH_SECRET: !Ref Config

Resources:
  # `paylatch config push --stack NAME` finds the table and the secret by the stack's name.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: due_in, AttributeType: S}
        - {AttributeName: due_at, AttributeType: S}
        - {AttributeName: shelf, AttributeType: S}
        - {AttributeName: file, AttributeType: S}
        - {AttributeName: rank, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_in, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: shelf
          KeySchema:
            - {AttributeName: shelf, KeyType: HASH}
            - {AttributeName: rank, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: file
          KeySchema:
            - {AttributeName: file, KeyType: HASH}
            - {AttributeName: rank, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}

  Config:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/config
      Description: Written by `paylatch config push`.
      # Never change this line: a stack update would then overwrite the pushed configuration.
      SecretString: "{}"

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      # Six times the worker's time-out, as Lambda advises. No task waits on this: the sweeper rings again.
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Every change is a read, a transaction and a ring, under the current configuration.
  Transact:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref Config

  List:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:BatchGetItem
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: dynamodb:Query
            Resource:
              - !Sub ${Table.Arn}/index/shelf
              - !Sub ${Table.Arn}/index/file

  Orders:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: orders}
    Properties:
      CodeUri: ..
      Policies: [!Ref Transact, !Ref List]

  Intake:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: intake}
    Properties:
      CodeUri: ..
      Policies: [!Ref Transact]

  Admin:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: admin}
    Properties:
      CodeUri: ..
      Policies: [!Ref Transact, !Ref List]

  Worker:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: worker}
    Properties:
      CodeUri: ..
      Timeout: 60
      Policies: [!Ref Transact, !Ref List]
      Events:
        Doorbell:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  Sweeper:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: sweeper}
    Properties:
      CodeUri: ..
      Timeout: 55
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${Table.Arn}/index/due
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt Queue.Arn
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  # A named stage would be put in front of every path that the functions see.
  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true

  OrdersIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Orders.Arn
      PayloadFormatVersion: "2.0"

  OrdersPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Orders
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  OrdersRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${OrdersIntegration}

  IntakeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Intake.Arn
      PayloadFormatVersion: "2.0"

  IntakePermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Intake
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  CallbackRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/v2/callback/{proxy+}
      Target: !Sub integrations/${IntakeIntegration}

  WebhookRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/webhooks/{proxy+}
      Target: !Sub integrations/${IntakeIntegration}

  AdminIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Admin.Arn
      PayloadFormatVersion: "2.0"

  AdminPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Admin
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  AdminRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/v2/admin/{proxy+}
      Target: !Sub integrations/${AdminIntegration}

  ConsoleFrontRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /admin
      Target: !Sub integrations/${AdminIntegration}

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /admin/{proxy+}
      Target: !Sub integrations/${AdminIntegration}

Outputs:
  ApiUrl:
    Description: The `public_url` for paylatch.toml.
    Value: !GetAtt Api.ApiEndpoint
  ApiId:
    Value: !Ref Api
  DeadLettersUrl:
    Value: !Ref DeadLetters
